// One lock for the host and the device. A side holds its request until it is done; if both wait, they take turns.
module svm_lock_server (
    input  wire clk,
    input  wire reset,
    input  wire host_wants,
    output reg  host_holds,
    input  wire device_wants,
    output reg  device_holds
);
    reg is_hosts_turn;

    always @(posedge clk) begin
        if (host_holds) host_holds <= host_wants;
        else if (device_holds) device_holds <= device_wants;
        else if (host_wants && (is_hosts_turn || !device_wants)) {host_holds, is_hosts_turn} <= 2'b10;
        else if (device_wants) {device_holds, is_hosts_turn} <= 2'b11;
        if (reset) {host_holds, device_holds, is_hosts_turn} <= 0;
    end
endmodule
