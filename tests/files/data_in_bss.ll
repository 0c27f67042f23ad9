; RUN: -filetype=obj
target triple = "armv7a-unknown-linux-gnueabihf"

@value = global i32 1, section ".bss.mine"
