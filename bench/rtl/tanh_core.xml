<RTL_SPEC>
  <FUNCTION name="tanh_core" module="tanh_core">
    <ATTRIBUTES>
      <IS_STALL_FREE value="no"/>
      <IS_FIXED_LATENCY value="no"/>
      <EXPECTED_LATENCY value="5"/>
      <CAPACITY value="1"/>
      <HAS_SIDE_EFFECTS value="no"/>
      <ALLOW_MERGING value="yes"/>
    </ATTRIBUTES>
    <INTERFACE>
      <AVALON port="clock" type="clock"/>
      <AVALON port="resetn" type="resetn"/>
      <AVALON port="ivalid" type="ivalid"/>
      <AVALON port="iready" type="iready"/>
      <AVALON port="ovalid" type="ovalid"/>
      <AVALON port="oready" type="oready"/>
      <INPUT port="datain" width="32"/>
      <OUTPUT port="dataout" width="32"/>
    </INTERFACE>
    <C_MODEL>
      <FILE name="tanh_core_model.cl"/>
    </C_MODEL>
    <REQUIREMENTS>
      <FILE name="tanh_core.v"/>
    </REQUIREMENTS>
  </FUNCTION>
</RTL_SPEC>
