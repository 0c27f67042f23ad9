// C++ in a debugger. session.c explains the comments at the end.

namespace shapes {
inline namespace v1 {
enum class Kind : unsigned char { kFlat = 1, kSolid = 200 };
}

struct Named {
  const char* name = "box";
};

class Shape : public virtual Named {
 public:
  static constexpr int kSides = -4;
  static int count;
  virtual int area() const { return 0; }

 protected:
  Kind kind_ = Kind::kSolid;
};
int Shape::count = 12;

template <class T, int kScale, class... Rest>
struct Box : Shape {
  __attribute__((noinline)) int area() const override;
  T width = 3;
  T Box::* chosen = &Box::width;
  union {
    int whole = 258;
    short halves[2];
  };
};
}  // namespace shapes

volatile int sink;

template <class T, int kScale, class... Rest>
int shapes::Box<T, kScale, Rest...>::area() const {
  sink = count;
  return this->*chosen * kScale;
}

using shapes::Shape;
namespace figures = shapes;

__attribute__((noinline)) int report(const Shape& shape, int&& extra) {
  using namespace shapes;
  const auto twice = [&](int value) __attribute__((always_inline)) { return shape.area() * 2 + value; };
  return twice(extra) + sink + (shape.name == nullptr);
}

int main() {
  figures::Box<long, 7, char> box;
  return report(box, 5) != 59;
}

// GDB: break classes.cpp:39
// GDB: continue
// SEES: shapes::Box<long, 7, char>::area (this=
// GDB: print *this
// SEES: <shapes::Shape> = {<shapes::Named> = {name = 0x
// SEES: "box"}
// SEES: kind_ = shapes::v1::Kind::kSolid
// SEES: width = 3, chosen = &shapes::Box<long, 7, char>::width
// SEES: {whole = 258, halves = {258, 0}}
// GDB: ptype shapes::Shape
// SEES: class shapes::Shape : public virtual shapes::Named {
// SEES: protected:
// SEES: virtual int area(void) const;
// GDB: backtrace
// SEES: value=5) at classes.cpp:48
// SEES: report (shape=
// SEES: main () at classes.cpp:54
// GDB: frame 2
// GDB: whatis extra
// SEES: int &&
// GDB: print figures::Shape::count
// SEES: = 12
// GDB: print Shape::kSides
// SEES: = -4
// GDB: print sizeof(Named)
// SEES: = 4
