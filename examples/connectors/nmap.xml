<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE nmaprun>
<nmaprun scanner="nmap" args="nmap -oX nmap.xml 192.0.2.0/24" start="1736478000">
  <host>
    <status state="up" reason="arp-response"/>
    <address addr="192.0.2.7" addrtype="ipv4"/>
    <address addr="A4:BB:6D:10:20:30" addrtype="mac"/>
    <ports>
      <port protocol="tcp" portid="3389"><state state="open"/></port>
      <port protocol="tcp" portid="23"><state state="closed"/></port>
    </ports>
  </host>
  <host><status state="down" reason="no-response"/><address addr="192.0.2.8" addrtype="ipv4"/></host>
  <runstats><finished exit="success"/><hosts up="1" down="255" total="256"/></runstats>
</nmaprun>
