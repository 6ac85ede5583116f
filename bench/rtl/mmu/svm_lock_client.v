// Lets an atomic access into a load-store unit only under the lock. A store is read back before the lock goes,
// since a write that the port has accepted may not have arrived.
module svm_lock_client (
    input  wire       clk,
    input  wire       reset,
    input  wire       in_valid,
    output wire       in_ready,
    input  wire [1:0] in_kind,
    output wire       valid,
    input  wire       ready,
    output wire [1:0] kind,
    input  wire       unit_is_idle,
    // What the unit reads now is not for the kernel.
    output reg        discards,
    output wire       wants,
    input  wire       holds
);
    localparam [1:0] FREE = 0, ACQUIRING = 1, READING_BACK = 2, FINISHING = 3;
    reg [1:0] state;

    wire is_passing = state == FREE && !in_kind[1];
    assign valid = is_passing ? in_valid : state == ACQUIRING && holds || state == READING_BACK;
    assign kind = state == READING_BACK ? 2'b10 : in_kind;
    assign in_ready = ready && (is_passing || state == ACQUIRING && holds && !in_kind[0] || state == READING_BACK);
    assign wants = state != FREE;

    always @(posedge clk) begin
        case (state)
            FREE: if (in_valid && in_kind[1] && unit_is_idle && !holds) state <= ACQUIRING;
            ACQUIRING: if (holds && ready) {state, discards} <= in_kind[0] ? {READING_BACK, 1'b1} : {FINISHING, 1'b0};
            READING_BACK: if (ready) state <= FINISHING;
            FINISHING: if (unit_is_idle) {state, discards} <= {FREE, 1'b0};
        endcase
        if (reset) {state, discards} <= {FREE, 1'b0};
    end
endmodule
