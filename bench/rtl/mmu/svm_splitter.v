// Cuts an access into pieces of at most MOST_WORDS that stay within a page. An atomic access goes word by word.
module svm_splitter #(
    parameter MOST_WORDS = 1,
    parameter COUNT_BITS = 1
) (
    input  wire                  clk,
    input  wire                  reset,
    input  wire                  in_valid,
    output wire                  in_ready,
    input  wire [29:0]           in_address,
    input  wire [10:0]           in_words,
    input  wire [1:0]            in_kind,
    output reg                   valid,
    input  wire                  ready,
    output reg  [29:0]           address,
    output reg  [COUNT_BITS-1:0] words,
    output reg  [1:0]            kind,
    output wire                  idle
);
    reg        busy;
    reg [29:0] next_address;
    reg [10:0] left;
    reg [1:0]  next_kind;

    wire [10:0] in_page = 11'd1024 - {1'b0, next_address[9:0]};
    wire [10:0] most = in_page < MOST_WORDS[10:0] ? in_page : MOST_WORDS[10:0];
    wire        is_single = MOST_WORDS == 1 || next_kind[1];
    wire        is_last = is_single ? left == 1 : left <= most;
    wire [10:0] piece = is_single ? 11'd1 : is_last ? left : most;
    wire        has_room = !valid || ready;

    assign in_ready = !busy || has_room && is_last;
    assign idle = !busy && !valid;

    always @(posedge clk) begin
        if (has_room) {valid, address, words, kind} <= {busy, next_address, piece[COUNT_BITS-1:0], next_kind};
        if (in_ready) {busy, next_address, left, next_kind} <= {in_valid, in_address, in_words, in_kind};
        else if (has_room) {next_address, left} <= {next_address + {19'd0, piece}, left - piece};
        if (reset) {valid, busy} <= 0;
    end
endmodule
