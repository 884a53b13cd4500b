<?xml version="1.0" encoding="utf-8"?>
<ArrayOfHostInfo>
  <HostInfo>
    <Hostname>web-1</Hostname>
    <FQDN>web-1.example.com</FQDN>
    <CPUCount>4</CPUCount>
    <OS><OSName>Debian</OSName><OSArchitecture>x86_64</OSArchitecture></OS>
    <FileSystem><FileSystemInfo><Name>/dev/vda1</Name><Mount>/</Mount><Size>40960</Size></FileSystemInfo></FileSystem>
  </HostInfo>
  <HostInfo>
    <Hostname>files-1</Hostname>
    <FQDN>files-1.example.com</FQDN>
    <Patches><PatchInfo><HotFixID>KB5034129</HotFixID><Description>Security Update</Description></PatchInfo></Patches>
  </HostInfo>
</ArrayOfHostInfo>
