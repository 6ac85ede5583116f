// One step of the ARMv7 short-descriptor walk. Sections and writes to read-only pages fault, as invalid entries do.
module svm_descriptor (
    input  wire        is_second_level,
    // verilator lint_off UNUSEDSIGNAL
    input  wire [31:0] descriptor,
    // verilator lint_on UNUSEDSIGNAL
    input  wire [17:0] virtual_word,
    input  wire        is_write,
    output wire        is_valid,
    // The word address of the second-level entry, or of the data.
    output wire [29:0] next
);
    wire is_read_only = descriptor[9], is_small_page = descriptor[1];
    wire [19:0] frame = {descriptor[31:16], is_small_page ? descriptor[15:12] : virtual_word[13:10]};

    assign is_valid = is_second_level ? descriptor[1:0] != 0 && !(is_write && is_read_only) : descriptor[1:0] == 2'b01;
    assign next = is_second_level ? {frame, virtual_word[9:0]} : {descriptor[31:10], virtual_word[17:10]};
endmodule
