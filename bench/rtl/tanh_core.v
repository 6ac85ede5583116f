// tanh of a single-precision float, in five pipeline stages, with no DSP block and no memory.
//
// The magnitude becomes a fixed-point number below 4, tanh is interpolated between table entries, and the
// result becomes a float again. From 4 on the result is 1; a NaN gives the quiet NaN.
// The ports are those of an Intel OpenCL library module: oready answers ivalid, and iready answers ovalid.
(* multstyle = "logic" *)
module tanh_core #(
    parameter FRACTION_BITS = 14,  // 8 to 22
    parameter SEGMENT_BITS = 4     // 1 to 6: each unit of the argument has 2^SEGMENT_BITS segments
) (
    input  wire        clock,
    input  wire        resetn,
    input  wire        ivalid,
    output wire        oready,
    output wire        ovalid,
    input  wire        iready,
    input  wire [31:0] datain,
    output reg  [31:0] dataout
);
    localparam F = FRACTION_BITS;
    localparam OFFSET_BITS = F - SEGMENT_BITS;
    localparam SEGMENTS = 4 << SEGMENT_BITS;
    localparam STAGES = 5;

    // tanh at the start of a segment, by the addition formula in integers: not every tool has real arithmetic.
    function [63:0] entry(input integer segment);
        integer step;
        reg [63:0] value;
        begin
            value = 0;
            for (step = 0; step < segment * (64 >> SEGMENT_BITS); step = step + 1)
                // 16775851 is tanh(1/64) with 30 fraction bits.
                value = ((value + 64'd16775851) << 30) / ((64'd1 << 30) + ((value * 64'd16775851) >> 30));
            entry = (value + (64'd1 << (29 - F))) >> (30 - F);
        end
    endfunction

    wire [F:0] bases[0:SEGMENTS-1];
    wire [OFFSET_BITS:0] slopes[0:SEGMENTS-1];
    genvar g;
    generate
        for (g = 0; g < SEGMENTS; g = g + 1) begin : segments
            localparam [63:0] BASE = entry(g);
            localparam [63:0] SLOPE = entry(g + 1) - BASE;
            assign bases[g] = BASE[F:0];
            assign slopes[g] = SLOPE[OFFSET_BITS:0];
        end
    endgenerate

    // The whole pipeline stands still while its result is not taken.
    reg [STAGES-1:0] valid;
    assign ovalid = valid[STAGES-1];
    assign oready = iready || !ovalid;
    always @(posedge clock or negedge resetn)
        if (!resetn) valid <= 0;
        else if (oready) valid <= {valid[STAGES-2:0], ivalid};

    wire [7:0] exponent = datain[30:23];
    wire [F+1:0] aligned = {1'b1, datain[22:22-F]};
    wire [7:0] shift = 8'd128 - exponent;

    reg [3:0] sign, is_nan;
    reg [2:0] is_large;
    reg [F+1:0] fixed;
    reg [F:0] base, base_late, magnitude;
    reg [OFFSET_BITS:0] slope;
    reg [OFFSET_BITS-1:0] offset;
    /* verilator lint_off UNUSEDSIGNAL */
    // The product's low half is cut off, and the normalised leading one is implied.
    reg [2*OFFSET_BITS:0] rise;
    reg [23:0] normalised;
    /* verilator lint_on UNUSEDSIGNAL */

    integer position;
    reg [7:0] zeros;
    always @(*) begin
        zeros = 0;
        for (position = 0; position <= F; position = position + 1)
            if (magnitude[position]) zeros = F[7:0] - position[7:0];
        normalised = {magnitude, {(23 - F) {1'b0}}} << zeros[4:0];
    end

    always @(posedge clock)
        if (oready) begin
            sign <= {sign[2:0], datain[31]};
            is_nan <= {is_nan[2:0], &exponent && |datain[22:0]};
            is_large <= {is_large[1:0], exponent > 8'd128};

            fixed <= aligned >> shift;

            base <= bases[fixed[F+1:OFFSET_BITS]];
            slope <= slopes[fixed[F+1:OFFSET_BITS]];
            offset <= fixed[OFFSET_BITS-1:0];

            base_late <= base;
            rise <= slope * offset;

            magnitude <= is_large[2] ? {1'b1, {F{1'b0}}}
                                     : base_late + {{SEGMENT_BITS{1'b0}}, rise[2*OFFSET_BITS:OFFSET_BITS]};

            if (is_nan[3]) dataout <= 32'h7fc00000;
            else if (magnitude == 0) dataout <= {sign[3], 31'd0};
            else dataout <= {sign[3], 8'd127 - zeros, normalised[22:0]};
        end
endmodule
