#include "lanes/lanes.h"
namespace cg {
void scheduleBlocks(Function&) {}
}  // namespace cg
