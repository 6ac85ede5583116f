// A dot product that takes LANES pairs of WIDTH-bit numbers in each cycle, one operand from on-chip memory.
module dot #(
    parameter LANES = 2,
    parameter WIDTH = 8,
    // 0 multiplies and adds in one cycle, 1 registers the products, and 2 also each level of the adder tree.
    parameter STAGES = 1,
    // Above 1, each product is the sum of this many registered partial products. It must divide WIDTH.
    parameter PIECES = 1
) (
    input  wire                   clk,
    input  wire                   clear,
    input  wire                   load,
    input  wire [7:0]             row,
    input  wire [LANES*WIDTH-1:0] x,
    output reg  [2*WIDTH+7:0]     sum
);
    localparam SUM_BITS = 2 * WIDTH + 8;
    localparam TREE_BITS = 2 * WIDTH + $clog2(LANES);
    localparam PIECE = WIDTH / PIECES;

    reg [LANES*WIDTH-1:0] memory[0:255];
    reg [LANES*WIDTH-1:0] weights, inputs;
    always @(posedge clk) begin
        if (load) memory[row] <= x;
        else weights <= memory[row];
        inputs <= x;
    end

    // The tree is a heap: node n adds nodes 2n and 2n + 1, and the last LANES nodes are the products.
    // With STAGES = 2 the products of a tree that is not full reach the sum a cycle apart, which a total does not mind.
    wire [TREE_BITS-1:0] node[1:2*LANES-1]  /*verilator split_var*/;
    genvar n, p;
    generate
        for (n = 1; n < 2 * LANES; n = n + 1) begin : nodes
            wire [TREE_BITS-1:0] value;
            if (n < LANES) begin : addition
                assign value = node[2*n] + node[2*n+1];
            end else if (PIECES == 1) begin : whole
                assign value = inputs[(n-LANES)*WIDTH+:WIDTH] * weights[(n-LANES)*WIDTH+:WIDTH];
            end else begin : split
                wire [TREE_BITS-1:0] so_far[0:PIECES]  /*verilator split_var*/;
                assign so_far[0] = 0;
                for (p = 0; p < PIECES; p = p + 1) begin : pieces
                    reg [TREE_BITS-1:0] part;
                    always @(posedge clk) part <= inputs[(n-LANES)*WIDTH+:WIDTH] * weights[(n-LANES)*WIDTH+p*PIECE+:PIECE];
                    assign so_far[p+1] = so_far[p] + (part << p * PIECE);
                end
                assign value = so_far[PIECES];
            end
            if (STAGES >= (n >= LANES ? 1 : 2)) begin : registered
                reg [TREE_BITS-1:0] held;
                always @(posedge clk) held <= value;
                assign node[n] = held;
            end else begin : direct
                assign node[n] = value;
            end
        end
    endgenerate

    always @(posedge clk) sum <= (clear ? 0 : sum) + {{(SUM_BITS - TREE_BITS) {1'b0}}, node[1]};
endmodule
