#pragma once

/// Marks what libweft exports. Every other symbol is hidden.
#define WEFT_API __attribute__((visibility("default")))
