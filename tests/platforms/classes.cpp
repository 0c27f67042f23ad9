// C++'s shared definitions: tables of virtual functions, inline variables and templates, of which llc has copies too.
// WITH-GCC: -DOTHER_SIDE
// CFLAGS: -std=c++17 -fno-exceptions -fno-threadsafe-statics -fno-rtti

struct Shape {
  virtual int corners() const { return 0; }
};
struct Named {
  virtual char letter() const { return 'n'; }
};
template <int count>
struct Polygon : Shape, Named {
  int corners() const override { return count; }
  char letter() const override { return static_cast<char>('a' + corners()); }
};

inline int constructions = 0;
__attribute__((noinline)) inline int construct() { return ++constructions; }
inline const int once = construct();

__attribute__((noinline)) inline int next() {
  static int counter = 10 * once;
  return ++counter;
}

const Named& theirTriangle();
int theirNext();

#ifdef OTHER_SIDE
const Named& theirTriangle() {
  static const Polygon<3> triangle;
  return triangle;
}
int theirNext() { return next(); }
#else
int main() {
  const Polygon<3> triangle;
  const Named* volatile named = &triangle;
  const bool sharesCounter = next() == 11 && theirNext() == 12;
  return !(named->letter() == 'd' && theirTriangle().letter() == 'd' && sharesCounter && constructions == 1);
}
#endif
