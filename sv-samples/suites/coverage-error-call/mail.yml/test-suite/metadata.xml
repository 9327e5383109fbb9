<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<!DOCTYPE test-metadata PUBLIC "+//IDN sosy-lab.org//DTD test-format test-metadata 1.1//EN" "https://sosy-lab.org/test-format/test-metadata-1.1.dtd">
<test-metadata>
  <sourcecodelang>C</sourcecodelang>
  <producer>suitecov samples</producer>
  <specification>COVER( init(main()), FQL(COVER EDGES(@CALL(reach_error))) )</specification>
  <programfile>mail.c</programfile>
  <programhash>439bb0aa2d9078e50816881ee34f8561d2ebbe4ee15a3a35062bdf02c8efc224</programhash>
  <entryfunction>main</entryfunction>
  <architecture>32bit</architecture>
  <creationtime>2026-12-25T00:00:00Z</creationtime>
</test-metadata>
