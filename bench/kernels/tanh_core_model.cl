// The bit-exact model of tanh_core.v, for emulation and for devices that cannot take Verilog.
// FRACTION_BITS, SEGMENT_BITS and TANH_TABLE are defined above this text by socsweep.

__constant uint tanh_table[] = {TANH_TABLE};

float tanh_core(float x) {
    const uint offset_bits = FRACTION_BITS - SEGMENT_BITS;
    uint exponent = as_uint(x) >> 23 & 0xFF;
    if (isnan(x)) return as_float(0x7FC00000);
    if (exponent >= 129) return copysign(1.0f, x);
    uint fixed = ((as_uint(x) & 0x7FFFFF) | 0x800000) >> min(150 - FRACTION_BITS - exponent, 31u);
    uint segment = fixed >> offset_bits;
    uint rise = (tanh_table[segment + 1] - tanh_table[segment]) * (fixed & ((1 << offset_bits) - 1)) >> offset_bits;
    return copysign(ldexp((float)(tanh_table[segment] + rise), -FRACTION_BITS), x);
}
