<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
 <object type="Machine" gp_index="1" cpuset="0xf" complete_cpuset="0xf" allowed_cpuset="0x3" nodeset="0x7" complete_nodeset="0x7">
  <info name="HostName" value="synthetic"/>
  <object type="Package" os_index="0" gp_index="2" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1">
   <object type="NUMANode" os_index="0" gp_index="3" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1" local_memory="1073741824"/>
   <object type="Core" os_index="0" gp_index="4" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1">
    <object type="PU" os_index="0" gp_index="5" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
    <object type="PU" os_index="1" gp_index="6" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/>
   </object>
   <object type="Bridge" gp_index="7" bridge_type="0-1" depth="0" bridge_pci="0000:[10-13]">
    <object type="PCIDev" gp_index="8" pci_busid="0000:10:01.0" pci_type="0380 [1002:740f] [1002:0c34] 02" pci_link_speed="31.507692">
     <object type="OSDev" gp_index="20" name="rsmi0" subtype="RSMI" osdev_type="1">
      <info name="GPUModel" value="Board &amp; Co"/>
      <info name="AMDUUID" value="cc444400000004"/>
      <info name="RSMIVRAMSize" value="67092480"/>
     </object>
    </object>
    <object type="PCIDev" gp_index="9" pci_busid="0000:10:02.0" pci_type="0380 [1002:740f] [1002:0c34] 02" pci_link_speed="15.753846">
     <object type="OSDev" gp_index="21" name="rsmi1" subtype="RSMI" osdev_type="1">
      <info name="GPUModel" value="0x740f"/>
      <info name="RSMIVRAMSize" value="1048576KiB"/>
     </object>
    </object>
    <object type="PCIDev" gp_index="10" pci_busid="0000:10:03.0" pci_type="0207 [15b3:1021] [15b3:0001] 00" pci_link_speed="0.000000">
     <object type="OSDev" gp_index="22" name="ib0" osdev_type="2"/>
     <object type="OSDev" gp_index="23" name="mlx5_0" osdev_type="3"/>
    </object>
   </object>
  </object>
  <object type="Package" os_index="1" gp_index="11" cpuset="0xc" complete_cpuset="0xc" nodeset="0x6" complete_nodeset="0x6">
   <object type="NUMANode" os_index="1" gp_index="12" cpuset="0xc" complete_cpuset="0xc" nodeset="0x2" complete_nodeset="0x2"/>
   <object type="NUMANode" os_index="2" gp_index="13" subtype="GPUMemory" cpuset="0xc" complete_cpuset="0xc" nodeset="0x4" complete_nodeset="0x4">
    <info name="PCIBusID" value="0000:80:01.0"/>
   </object>
   <object type="PU" os_index="2" gp_index="14" cpuset="0x4" complete_cpuset="0x4" nodeset="0x6" complete_nodeset="0x6"/>
   <object type="PU" os_index="3" gp_index="15" cpuset="0x8" complete_cpuset="0x8" nodeset="0x6" complete_nodeset="0x6"/>
   <object type="Bridge" gp_index="16" bridge_type="0-1" depth="0" bridge_pci="0000:[80-80]">
    <object type="PCIDev" gp_index="17" pci_busid="0000:80:01.0" pci_type="0302 [10de:20b0] [10de:134f] a1" pci_link_speed="31.507692">
     <object type="OSDev" gp_index="24" name="nvml0" subtype="NVML" osdev_type="1"/>
    </object>
    <object type="PCIDev" gp_index="18" pci_busid="0000:80:02.0" pci_type="0302 [10de:20b0] [10de:134f] a1" pci_link_speed="31.507692">
     <object type="OSDev" gp_index="25" name="nvml1" subtype="NVML" osdev_type="1"/>
    </object>
    <object type="PCIDev" gp_index="19" subtype="NVSwitch" pci_busid="0000:80:03.0" pci_type="0680 [10de:1af1] [0000:0000] a1" pci_link_speed="1.000000"/>
   </object>
  </object>
 </object>
 <distances2 type="OSDev" indexing="gp" nbobjs="2" kind="9" name="XGMIBandwidth">
  <indexes length="6">20 21 </indexes>
  <u64values length="30">1000000 100000 100000 1000000 </u64values>
 </distances2>
 <distances2 type="OSDev" indexing="gp" nbobjs="2" kind="5" name="XGMIHops">
  <indexes length="6">20 21 </indexes>
  <u64values length="8">0 1 1 0 </u64values>
 </distances2>
 <distances2hetero nbobjs="3" kind="25" name="NVLinkBandwidth">
  <indexes length="28">OSDev:24 OSDev:25 PCIDev:19 </indexes>
  <u64values length="38">0 0 300000 0 0 300000 300000 300000 0 </u64values>
 </distances2hetero>
</topology>
