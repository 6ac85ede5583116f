// The tags and words of up to three direct-mapped caches, called banks, in one pair of block memories.
// Banks 0 and 1 have TLB_SETS lines each and bank 2 has DATA_SETS. Reset empties them, a line in each cycle.
module svm_cache #(
    parameter TLB_SETS = 0,
    parameter DATA_SETS = 16,
    parameter LINE_BITS = 2
) (
    input  wire        clk,
    input  wire        reset,
    output reg         is_clearing,
    // What is looked up in one cycle is the `address` of the next.
    input  wire [1:0]  next_bank,
    input  wire [29:0] next_address,
    input  wire [29:0] address,
    output wire        hit,
    output wire [31:0] word,
    input  wire        store,
    input  wire        store_tag,
    input  wire        store_is_whole,
    input  wire [1:0]  store_bank,
    input  wire [29:0] store_address,
    input  wire [31:0] store_word
);
    localparam SETS = 2 * TLB_SETS + DATA_SETS;
    localparam SET_BITS = SETS > 1 ? $clog2(SETS) : 1;
    localparam FEWEST = TLB_SETS == 0 || DATA_SETS != 0 && DATA_SETS < TLB_SETS ? DATA_SETS : TLB_SETS;
    localparam TAG_FROM = LINE_BITS + $clog2(FEWEST);
    localparam WORD_BITS = SET_BITS + LINE_BITS;

    // The larger region comes first, so that a region's start and a place within it share no bit.
    function [WORD_BITS-1:0] place(input [1:0] bank, input [29:0] of);
        // verilator lint_off UNUSEDSIGNAL
        reg [31:0] found;
        // verilator lint_on UNUSEDSIGNAL
        begin
            if (TLB_SETS == 0 || DATA_SETS != 0 && bank[1])
                found = (DATA_SETS > 2 * TLB_SETS ? 0 : 2 * TLB_SETS << LINE_BITS) | {2'd0, of} & (DATA_SETS << LINE_BITS) - 1;
            else
                found = (DATA_SETS > 2 * TLB_SETS ? DATA_SETS << LINE_BITS : 0) | (bank[0] ? TLB_SETS << LINE_BITS : 0)
                    | {2'd0, of} & (TLB_SETS << LINE_BITS) - 1;
            place = found[WORD_BITS-1:0];
        end
    endfunction

    (* no_rw_check *) reg [31:0] words[0:(SETS<<LINE_BITS)-1];
    (* no_rw_check *) reg [30-TAG_FROM:0] tags[0:SETS-1];
    reg [30-TAG_FROM:0] tag, stored_tag;
    reg [31:0] old_word, stored_word;
    reg [SET_BITS-1:0] cleared;
    reg is_fresh_word, is_fresh_tag;

    wire [WORD_BITS-1:0] from = place(next_bank, next_address), to = place(store_bank, store_address);
    wire [SET_BITS-1:0] from_set = from[WORD_BITS-1:LINE_BITS], to_set = is_clearing ? cleared : to[WORD_BITS-1:LINE_BITS];
    wire [30-TAG_FROM:0] new_tag = {store_is_whole && !is_clearing, store_address[29:TAG_FROM]};
    wire [30-TAG_FROM:0] found_tag = is_fresh_tag ? stored_tag : tag;

    assign hit = found_tag[30-TAG_FROM] && {2'd0, address} >> TAG_FROM == {{(2 + TAG_FROM) {1'b0}}, found_tag[29-TAG_FROM:0]};
    assign word = is_fresh_word ? stored_word : old_word;

    always @(posedge clk) begin
        if (store) words[to] <= store_word;
        if (store_tag || is_clearing) tags[to_set] <= new_tag;
        old_word <= words[from];
        tag <= tags[from_set];
        // A block memory does not show what is written in the same cycle.
        {is_fresh_word, stored_word} <= {store && to == from, store_word};
        {is_fresh_tag, stored_tag} <= {(store_tag || is_clearing) && to_set == from_set, new_tag};
        if (is_clearing) {is_clearing, cleared} <= {cleared != SETS[SET_BITS-1:0] - 1'b1, cleared + 1'b1};
        if (reset) {is_clearing, cleared} <= {1'b1, {SET_BITS{1'b0}}};
    end
endmodule
