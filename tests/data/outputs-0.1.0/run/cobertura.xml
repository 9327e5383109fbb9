<?xml version="1.0" encoding="UTF-8"?>
<coverage line-rate="1.0000" branch-rate="1.0000" complexity="0" lines-covered="1" lines-valid="1" branches-covered="2" branches-valid="2" version="suitecov 0.1.0" timestamp="0">
  <sources>
    <source>/tmp/example</source>
  </sources>
  <packages>
    <package name="program" line-rate="1.0000" branch-rate="1.0000" complexity="0">
      <classes>
        <class name="p.c" filename="p.c" line-rate="1.0000" branch-rate="1.0000" complexity="0">
          <methods/>
          <lines>
            <line number="2" hits="1" branch="true" condition-coverage="100% (2/2)"/>
          </lines>
        </class>
      </classes>
    </package>
  </packages>
</coverage>
