<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE test-metadata PUBLIC "+//IDN sosy-lab.org//DTD test-format test-metadata 1.1//EN" "https://sosy-lab.org/test-format/test-metadata-1.1.dtd">
<test-metadata>
  <sourcecodelang>C</sourcecodelang>
  <producer>suitecov 0.1.0</producer>
  <specification>COVER( init(main()), FQL(COVER EDGES(@DECISIONEDGE)) )</specification>
  <programfile>p.c</programfile>
  <programhash>8a3d55cf187d18d95ceb8f6eb82056c1dfb18ce3</programhash>
  <entryfunction>main</entryfunction>
  <architecture>32bit</architecture>
  <creationtime>1970-01-01T00:00:00Z</creationtime>
</test-metadata>
