#include "engine/transforms/autodiff/carried.hpp"

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>

namespace weft::transforms {

bool Carried::admit(Differentials differentials, const std::vector<bool>& matters) {
  bool grew = false;
  for (std::size_t k = 0; k < parts_.size(); ++k) {
    const MaybeDifferential& d = differentials[k];
    const Part old = parts_[k];
    auto& [has_amounts, has_mask, was_absent] = parts_[k];
    (d ? has_amounts : was_absent) = true;
    has_mask = has_mask || (has_amounts && matters[k] && (was_absent || (d && d->selected)));
    grew = grew || has_amounts != old.has_amounts || has_mask != old.has_mask;
  }
  return grew;
}

Arrays Carried::pack(Differentials differentials) const {
  Arrays arrays;
  for (std::size_t k = 0; k < parts_.size(); ++k) {
    if (!parts_[k].has_amounts) continue;
    const Differential d = or_none(differentials[k], owners_[k]);
    arrays.push_back(astype(d.amounts, owners_[k].dtype()));
    if (parts_[k].has_mask) arrays.push_back(d.mask());
  }
  return arrays;
}

std::vector<MaybeDifferential> Carried::unpack(std::span<const Array> arrays) const {
  std::vector<MaybeDifferential> differentials(parts_.size());
  auto next = arrays.begin();
  for (std::size_t k = 0; k < parts_.size(); ++k) {
    if (parts_[k].has_amounts) differentials[k] = Differential{*next++};
    if (parts_[k].has_mask) differentials[k]->selected = *next++;
  }
  return differentials;
}

bool may_carry_derivative(const ir::Node& node) {
  return ir::is_inexact(node.dtype) || node.slots() > 0;
}

}  // namespace weft::transforms
