// Clocks the test bench under Verilator.
#include "Vsvm_bridge_tb.h"

int main(int count, char** arguments) {
    VerilatedContext context;
    context.commandArgs(count, arguments);
    Vsvm_bridge_tb bench{&context};
    for (; !context.gotFinish(); bench.clk = !bench.clk) bench.eval();
}
