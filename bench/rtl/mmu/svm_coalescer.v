// Joins words at consecutive addresses into a burst, which ends at a page, at MOST_WORDS, or when no word follows.
module svm_coalescer #(
    parameter MOST_WORDS = 32,
    parameter COUNT_BITS = 6
) (
    input  wire                  clk,
    input  wire                  reset,
    input  wire                  in_valid,
    output wire                  in_ready,
    input  wire [29:0]           in_address,
    input  wire [1:0]            in_kind,
    output wire                  valid,
    input  wire                  ready,
    output reg  [29:0]           address,
    output reg  [COUNT_BITS-1:0] words,
    output reg  [1:0]            kind,
    output wire                  idle
);
    // The word is registered first, which keeps the comparison off the path from the TLB.
    reg        has_word, is_open;
    reg [29:0] word_address;
    reg [1:0]  word_kind;
    reg [10:0] following;
    reg [1:0]  silence;

    wire continues = is_open && word_kind == kind && !kind[1] && words != MOST_WORDS[COUNT_BITS-1:0]
        && word_address[29:10] == address[29:10] && {1'b0, word_address[9:0]} == following;
    wire takes = has_word && (continues || !is_open || ready);

    assign valid = is_open && (has_word ? !continues : &silence);
    assign in_ready = !has_word || takes;
    assign idle = !is_open && !has_word;

    always @(posedge clk) begin
        if (in_ready) {has_word, word_address, word_kind} <= {in_valid, in_address, in_kind};
        if (takes) begin
            {is_open, silence, following} <= {1'b1, 2'd0, {1'b0, word_address[9:0]} + 1'b1};
            if (continues) words <= words + 1'b1;
            else {address, kind, words} <= {word_address, word_kind, {{(COUNT_BITS - 1) {1'b0}}, 1'b1}};
        end else if (valid && ready) is_open <= 0;
        else if (!(&silence)) silence <= silence + 1'b1;
        if (reset) {has_word, is_open} <= 0;
    end
endmodule
