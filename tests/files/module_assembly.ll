; RUN: -O2
target triple = "armv7a-unknown-linux-gnueabihf"

module asm "nop"
