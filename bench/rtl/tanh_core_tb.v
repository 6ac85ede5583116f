// Feeds +inputs=FILE to the core with random stalls on both sides, and writes each result to +outputs=FILE.
module tanh_core_tb;
    parameter FRACTION_BITS = 14;
    parameter SEGMENT_BITS = 4;

    reg clock = 0, resetn = 0, running = 0, ivalid = 0, iready = 0, exhausted = 0;
    reg [31:0] datain, next;
    wire oready, ovalid;
    wire [31:0] dataout;
    reg [8*1024-1:0] path;
    integer inputs, outputs, in_flight = 0, idle = 0;

    tanh_core #(.FRACTION_BITS(FRACTION_BITS), .SEGMENT_BITS(SEGMENT_BITS)) core (
        .clock(clock), .resetn(resetn), .ivalid(ivalid), .oready(oready),
        .ovalid(ovalid), .iready(iready), .datain(datain), .dataout(dataout)
    );

    initial begin
        if ($value$plusargs("inputs=%s", path)) inputs = $fopen(path, "r");
        if ($value$plusargs("outputs=%s", path)) outputs = $fopen(path, "w");
        #4 resetn = 1;
        running = 1;
    end
    always #1 clock <= !clock;

    /* verilator lint_off BLKSEQ */
    // The counters are read in the same step in which they change.
    always @(posedge clock)
        if (running) begin
            idle = idle + 1;
            if (ovalid && iready) begin
                $fdisplay(outputs, "%h", dataout);
                in_flight = in_flight - 1;
                idle = 0;
            end
            if (!ivalid || oready) begin
                ivalid <= 0;
                datain <= 32'hx;
                if (!exhausted && ($random & 3) != 0) begin
                    exhausted = $fscanf(inputs, "%h", next) != 1;
                    if (!exhausted) begin
                        ivalid <= 1;
                        datain <= next;
                        in_flight = in_flight + 1;
                    end
                end
            end
            iready <= ($random & 3) != 0;
            // A core that loses a result ends the run too, with that result missing.
            if ((exhausted && in_flight == 0) || idle > 1000) begin
                $fclose(outputs);
                $finish;
            end
        end
endmodule
