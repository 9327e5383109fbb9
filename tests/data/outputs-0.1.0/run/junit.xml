<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="generated" tests="2" failures="0" errors="0" time="0.000">
  <testsuite name="generated" tests="2" failures="0" errors="0" time="0.000" skipped="0">
    <testcase classname="p.c" name="test-1.xml" time="0.000"/>
    <testcase classname="p.c" name="test-2.xml" time="0.000"/>
  </testsuite>
</testsuites>
