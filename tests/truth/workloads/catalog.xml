<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE catalog>
<!-- Elements, attributes, entities and CDATA. -->
<catalog owner='R &amp; D' open="true">
  <item id="1" price="12.50"><name>Tea &lt;green&gt;</name><stock>40</stock></item>
  <item id="2" price="3"><name>Caf&#233; &#x41;</name><stock>0</stock><note><![CDATA[<raw>]]></note></item>
  <item id="3" price="7.25">
    <name>  Cocoa,
      dark </name>
    <stock>12</stock><empty/>
  </item>
</catalog>
