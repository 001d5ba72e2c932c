// A 2x2 max pooling of a 4x4 image of signed bytes, between $readmemh and $writememh.
// -DUNSIGNED compares without the sign; -DSHORT never writes the last row.
module max_pool;
`ifdef UNSIGNED
  reg [7:0] src[0:15], dst[0:3];
`else
  reg signed [7:0] src[0:15], dst[0:3];
`endif
`ifdef SHORT
  localparam OUTPUTS = 2;
`else
  localparam OUTPUTS = 4;
`endif
  integer o, k, i;

  initial begin
    $readmemh("rtl/src.hex", src);
    for (o = 0; o < OUTPUTS; o = o + 1)
      for (k = 0; k < 4; k = k + 1) begin
        i = (o / 2 * 2 + k / 2) * 4 + o % 2 * 2 + k % 2;
        if (k == 0 || src[i] > dst[o]) dst[o] = src[i];
      end
    $writememh("rtl/got.dst.hex", dst);
  end
endmodule
