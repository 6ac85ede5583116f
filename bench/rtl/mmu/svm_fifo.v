// A queue in block memory. An entry can leave two cycles after it came.
module svm_fifo #(
    parameter WIDTH = 32,
    parameter DEPTH_BITS = 8
) (
    input  wire             clk,
    input  wire             reset,
    input  wire             in_valid,
    output wire             in_ready,
    input  wire [WIDTH-1:0] in_data,
    output wire             out_valid,
    input  wire             out_ready,
    output reg  [WIDTH-1:0] out_data,
    output wire             empty
);
    (* no_rw_check *) reg [WIDTH-1:0] entries[0:(1<<DEPTH_BITS)-1];
    reg [DEPTH_BITS:0] written, readable, taken;
    wire [DEPTH_BITS:0] next_taken = out_valid && out_ready ? taken + 1'b1 : taken;

    assign in_ready = written != {~taken[DEPTH_BITS], taken[DEPTH_BITS-1:0]};
    assign out_valid = readable != taken;
    assign empty = written == taken;

    always @(posedge clk) begin
        if (in_valid && in_ready) begin
            entries[written[DEPTH_BITS-1:0]] <= in_data;
            written <= written + 1'b1;
        end
        out_data <= entries[next_taken[DEPTH_BITS-1:0]];
        {readable, taken} <= {written, next_taken};
        if (reset) {written, readable, taken} <= 0;
    end
endmodule
