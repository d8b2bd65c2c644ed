<?xml version="1.0" encoding="UTF-8"?>
<!-- Apicurio's POMs name other repositories. With this, none of them is contacted. -->
<settings>
  <mirrors>
    <mirror>
      <id>central</id>
      <mirrorOf>*</mirrorOf>
      <url>https://repo.maven.apache.org/maven2</url>
    </mirror>
  </mirrors>
</settings>
