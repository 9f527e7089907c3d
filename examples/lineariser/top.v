// A thermometer for the iCEBreaker: a 12-bit serial ADC, a fitted curve, and a UART.
// The Makefile fits the curve, and exports it as the module `lineariser`.
//
// Each line on the UART is a temperature in hundredths of a degree, as four hexadecimal digits in
// two's complement. The LED is lit while the reading lies outside the range that was fitted.

`default_nettype none

module top #(
  parameter CLOCK_HZ = 12_000_000,
  parameter BAUD = 115_200
) (
  input  wire clk,
  output wire adc_cs_n,
  output wire adc_sclk,
  input  wire adc_data,
  output wire tx,
  output wire led_n
);
  // The block RAM of an iCE40 reads as zero for the first microseconds after configuration.
  reg [8:0] warm_up = 0;
  wire rst = !warm_up[8];
  always @(posedge clk) if (rst) warm_up <= warm_up + 1'd1;

  wire reading_valid, reading_ready, temperature_valid, temperature_ready, out_of_range;
  wire [11:0] reading;
  wire signed [15:0] temperature;

  serial_adc adc (
    .clk(clk), .rst(rst), .cs_n(adc_cs_n), .sclk(adc_sclk), .data(adc_data),
    .valid(reading_valid), .ready(reading_ready), .code(reading)
  );

  lineariser curve (
    .clk(clk), .rst(rst),
    .i_valid(reading_valid), .i_ready(reading_ready), .i_x(reading),
    .o_valid(temperature_valid), .o_ready(temperature_ready), .o_prediction(temperature),
    .o_clipped(), .event_out_of_range(out_of_range), .event_error_saturations()
  );

  hex_uart #(.CLOCKS_A_BIT(CLOCK_HZ / BAUD)) uart (
    .clk(clk), .valid(temperature_valid), .ready(temperature_ready), .word(temperature), .tx(tx)
  );

  reg [20:0] glow = 0;
  assign led_n = glow == 0;
  always @(posedge clk)
    if (out_of_range) glow <= ~21'd0;
    else if (!led_n) glow <= glow - 1'd1;
endmodule

// Sixteen bits a conversion, the highest first, of which the last twelve are the code. The first
// comes with the fall of cs_n, and each other one with a fall of sclk.
module serial_adc (
  input  wire clk, rst,
  output wire cs_n, sclk,
  input  wire data,
  output reg  valid = 0,
  input  wire ready,
  output reg  [11:0] code = 0
);
  localparam [5:0] QUIET = 32, DONE = 35;
  reg [5:0] step = DONE;
  reg selected = 0, low = 0;
  assign {cs_n, sclk} = ~{selected, low};

  always @(posedge clk) begin
    selected <= step < QUIET;
    low <= step < QUIET && step[0];
    if (step < QUIET && step[0]) code <= {code[10:0], data};

    if (step == QUIET) valid <= 1;
    else if (ready) valid <= 0;

    if (step != DONE) step <= step + 1'd1;
    else if (!valid && !rst) step <= 0;
  end
endmodule

// Sends a word as four hexadecimal digits and a line feed.
module hex_uart #(parameter integer CLOCKS_A_BIT = 104) (
  input  wire clk, valid,
  output wire ready,
  input  wire [15:0] word,
  output wire tx
);
  reg [15:0] digits = 0;
  reg [2:0] characters = 0;
  reg [3:0] bits = 0;
  reg [8:0] frame = ~9'd0;
  reg [15:0] clocks = 0;

  wire [7:0] digit = {4'd0, digits[15:12]};
  wire [7:0] character = characters == 1 ? "\n" : digit + (digit < 10 ? "0" : "A" - 8'd10);
  assign ready = characters == 0;
  assign tx = frame[0];

  always @(posedge clk) begin
    if (valid && ready) {digits, characters} <= {word, 3'd5};

    clocks <= clocks == CLOCKS_A_BIT[15:0] - 1'd1 ? 16'd0 : clocks + 1'd1;
    if (clocks == 0) begin
      if (bits != 0) begin
        frame <= {1'b1, frame[8:1]};
        bits <= bits - 1'd1;
      end else if (!ready) begin
        frame <= {character, 1'b0};
        bits <= 9;
        digits <= digits << 4;
        characters <= characters - 1'd1;
      end
    end
  end
endmodule

`default_nettype wire
