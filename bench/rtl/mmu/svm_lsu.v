// A load-store unit on an Avalon memory-mapped port, with one read in flight. Addresses count 32-bit words.
//
// A hit takes a cycle for each word. The first miss of a request fetches the rest of it in one burst, and words pass
// from there to the cache and to the kernel together. Writes allocate and go through, a beat at a time.
module svm_lsu #(
    parameter MOST_WORDS = 1,
    parameter COUNT_BITS = 1,
    parameter TLB_SETS = 0,
    parameter DATA_SETS = 0,
    parameter LINE_BITS = 2,
    parameter BEAT_BITS = 1
) (
    input  wire                     clk,
    input  wire                     reset,
    input  wire                     in_valid,
    output wire                     in_ready,
    input  wire [29:0]              in_address,
    input  wire [COUNT_BITS-1:0]    in_words,
    // Bit 0 writes. Bit 1 passes the cache by, but for keeping a line that it holds up to date.
    input  wire [1:0]               in_kind,
    // 0 and 1 for the levels of the page table, and 2 for data.
    input  wire [1:0]               in_bank,
    input  wire                     write_valid,
    output wire                     write_ready,
    input  wire [31:0]              write_data,
    input  wire [3:0]               write_bytes,
    output wire                     read_valid,
    input  wire                     read_ready,
    output wire [31:0]              read_data,
    output reg  [1:0]               bank,
    // Fetches the waiting word again, as after a page fault.
    input  wire                     retry,
    output wire                     missed,
    output wire                     idle,
    output reg                      bus_read,
    output reg                      bus_write,
    output reg  [31:0]              bus_address,
    output reg  [10:0]              bus_beats,
    output reg  [(32<<BEAT_BITS)-1:0] bus_write_data,
    output reg  [(4<<BEAT_BITS)-1:0]  bus_bytes,
    input  wire                     bus_wait,
    input  wire                     bus_read_valid,
    input  wire [(32<<BEAT_BITS)-1:0] bus_read_data,
    output wire                     bus_is_last
);
    localparam [9:0] LINE_MASK = (1 << LINE_BITS) - 1, BEAT_MASK = (1 << BEAT_BITS) - 1;
    localparam HAS_CACHE = TLB_SETS + DATA_SETS > 0;
    localparam UNIT_BITS = HAS_CACHE ? LINE_BITS : BEAT_BITS;
    // A burst that is not aligned spans one more line or beat.
    localparam BEATS = (MOST_WORDS == 1 ? 1 : (MOST_WORDS - 2 >> UNIT_BITS) + 2) << UNIT_BITS - BEAT_BITS;
    localparam SLOT_BITS = BEATS > 1 ? $clog2(BEATS) : 1;

    reg                  busy, is_write, is_uncached, is_filling, is_fetched, must_miss, is_mid_beat;
    reg [29:0]           address;
    reg [COUNT_BITS-1:0] left;
    // Within the page: the word that is being filled, and the beats that have come, can be read, and end the burst.
    reg [9:0]            position;
    reg [10:0]           arrived, readable, last_beat;
    reg                  is_awaiting;
    wire                 is_clearing, is_hit;
    wire [31:0]          cached_word;

    wire has_cache = bank[1] ? DATA_SETS != 0 : TLB_SETS != 0;
    wire allocates = has_cache && !is_uncached;
    wire is_bus_free = !bus_read && (!bus_write || !bus_wait);

    (* no_rw_check *) reg [(32<<BEAT_BITS)-1:0] beats[0:(1<<SLOT_BITS)-1];
    reg [(32<<BEAT_BITS)-1:0] beat;
    wire [31:0] fetched_word = beat[32*(position&BEAT_MASK)+:32];

    wire is_served = allocates ? is_hit && !must_miss : is_write;
    wire is_there = is_filling && {1'b0, position >> BEAT_BITS} < readable;
    wire is_wanted = busy && (!allocates || (position & LINE_MASK) == (address[9:0] & LINE_MASK));
    wire is_offered = is_filling ? is_there && is_wanted : busy && is_served;
    wire passes = is_offered && (is_write ? write_valid && is_bus_free : read_ready);
    wire is_last = MOST_WORDS == 1 || left == 1;
    wire fills = is_there && (!is_wanted || passes);
    wire ends_fill = fills && (allocates ? (position & LINE_MASK) == LINE_MASK : is_last);
    wire starts_fill = busy && !is_filling && !is_served && (is_fetched || is_bus_free && !is_awaiting);

    assign read_data = is_filling || !HAS_CACHE ? fetched_word : cached_word;
    assign read_valid = is_offered && !is_write;
    assign write_ready = is_offered && is_write && is_bus_free;
    assign in_ready = (!busy || passes && is_last) && (!is_filling || ends_fill) && !is_clearing;
    assign missed = starts_fill && allocates;
    assign idle = !busy && !is_filling && !bus_write && !is_awaiting && !is_clearing;
    assign bus_is_last = arrived == last_beat;

    wire        accepts = in_valid && in_ready;
    wire [9:0]  next_offset = passes && MOST_WORDS > 1 ? address[9:0] + 1'b1 : address[9:0];
    wire [29:0] next_address = accepts ? in_address : {address[29:10], next_offset};
    wire [9:0]  reach = allocates ? LINE_MASK : 10'd0;
    wire [9:0]  first_word = address[9:0] & ~reach;
    wire [10:0] wide_left = MOST_WORDS == 1 ? 11'd1 : {{(11 - COUNT_BITS) {1'b0}}, left};
    wire [10:0] last_word = {1'b0, address[9:0]} + wide_left - 1'b1 | {1'b0, reach};
    wire [9:0]  next_position = !is_filling ? first_word : fills ? position + 1'b1 : position;
    wire [31:0] mask = {{8{write_bytes[3]}}, {8{write_bytes[2]}}, {8{write_bytes[1]}}, {8{write_bytes[0]}}};
    wire        writes = passes && is_write;
    // verilator lint_off UNUSEDSIGNAL
    wire [9:0]  next_slot = next_position >> BEAT_BITS;
    wire [31:0] new_word = writes ? write_data & mask | read_data & ~mask : read_data;
    // verilator lint_on UNUSEDSIGNAL

    generate
        if (HAS_CACHE) begin : with_cache
            svm_cache #(.TLB_SETS(TLB_SETS), .DATA_SETS(DATA_SETS), .LINE_BITS(LINE_BITS)) cache (
                .clk(clk), .reset(reset), .is_clearing(is_clearing),
                .next_bank(accepts ? in_bank : bank), .next_address(next_address), .address(address),
                .hit(is_hit), .word(cached_word),
                .store(is_filling ? fills && allocates : writes && has_cache && is_hit),
                .store_tag(fills && allocates), .store_is_whole(ends_fill), .store_bank(bank),
                .store_address({address[29:10], is_filling ? position : address[9:0]}), .store_word(new_word));
        end else begin : without_cache
            assign {is_clearing, is_hit, cached_word} = 0;
        end
    endgenerate

    integer lane;
    always @(posedge clk) begin
        {address, position} <= {next_address, next_position};
        if (passes) {busy, left} <= {!is_last, left - 1'b1};
        if (ends_fill) is_filling <= 0;
        if (accepts) {busy, left, is_uncached, is_write, bank, is_fetched} <= {1'b1, in_words, in_kind, in_bank, 1'b0};

        if (bus_read_valid) begin
            beats[arrived[SLOT_BITS-1:0]] <= bus_read_data;
            arrived <= arrived + 1'b1;
            if (bus_is_last) is_awaiting <= 0;
        end
        beat <= beats[next_slot[SLOT_BITS-1:0]];
        readable <= arrived;

        if (!bus_wait) {bus_read, bus_write} <= 0;
        if (starts_fill) {is_filling, must_miss} <= 2'b10;
        if (starts_fill && !is_fetched) begin
            {is_fetched, is_awaiting, bus_read} <= 3'b111;
            bus_address <= {address[29:10], first_word & ~BEAT_MASK, 2'b00};
            bus_beats <= (last_word >> BEAT_BITS) - {1'b0, first_word >> BEAT_BITS} + 1'b1;
            bus_bytes <= {(4 << BEAT_BITS) {1'b1}};
            {arrived, readable} <= {2{1'b0, first_word >> BEAT_BITS}};
            last_beat <= last_word >> BEAT_BITS;
        end
        if (writes) begin
            for (lane = 0; lane < 1 << BEAT_BITS; lane = lane + 1)
                if ((address[9:0] & BEAT_MASK) == lane[9:0]) {bus_write_data[32*lane+:32], bus_bytes[4*lane+:4]} <= {write_data, write_bytes};
                else if (!is_mid_beat) bus_bytes[4*lane+:4] <= 0;
            {bus_address, bus_beats} <= {address[29:10], address[9:0] & ~BEAT_MASK, 2'b00, 11'd1};
            {bus_write, is_mid_beat} <= is_last || (address[9:0] & BEAT_MASK) == BEAT_MASK ? 2'b10 : 2'b01;
        end
        if (retry) {is_filling, is_fetched, must_miss} <= 3'b001;
        if (reset) {busy, is_filling, is_awaiting, must_miss, is_mid_beat, bus_read, bus_write, bank} <= 0;
    end
endmodule
