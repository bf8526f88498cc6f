// Borrowed memory, and the pending arrays that have yet to read it.
//
// What `borrow` gives is a window, which shows the memory as it is whenever it is read. It is never
// an operand: a *reading* of the memory stands in for it. Before Weft writes over such memory, each
// reading that is in use gets a copy of it, and its window a new reading.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "engine/graph/node.hpp"

namespace weft::engine {

/// A window on the memory. Without a layout, the elements fill it in row-major order.
Array lend(std::shared_ptr<runtime::Buffer> memory, const Shape& shape, DType dtype,
           std::optional<ir::Strided> layout = {});

/// Such a window has no buffer.
inline bool is_strided_loan(const detail::Node& node) { return node.loan && !node.buffer; }

Array reading_of(const detail::Node& window);

/// Another window on what an input in a graph reads, which must still be borrowed.
Array window_on(const detail::Node& reading);

/// Whether some reading has outlived its window.
bool has_stray_readings();
/// Whether this one has, with no owner to keep the memory. The caller may have freed that.
bool may_be_gone(const runtime::Buffer& reading);

/// Call before writing to the caller's memory.
void spare_readers(std::span<const std::byte> memory);

/// Gives an address, good while a strided window lives, at which these elements of it now lie.
const std::byte* keep_packed(const detail::Node& window,
                             const std::shared_ptr<runtime::Buffer>& elements);

}  // namespace weft::engine
