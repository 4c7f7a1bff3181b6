// A vector grows 11 times under app::fill(), and a function with an enormous name allocates once.
#include <cstdlib>
#include <vector>

namespace app
{
struct Table {
	std::vector<int> rows;

	__attribute__((always_inline)) void add(int row)
	{
		rows.push_back(row);
	}
};

__attribute__((noinline)) void fill(Table &table)
{
	for (int i = 0; i < 1000; i++)
		table.add(i);
}
} // namespace app

template <class First, class Second> struct Pair {
};

template <int depth> struct Tree {
	using Type = Pair<typename Tree<depth - 1>::Type, typename Tree<depth - 1>::Type>;
};

template <> struct Tree<0> {
	using Type = int;
};

void *volatile kept;

template <class Shape> struct Builder {
	__attribute__((noinline)) static void build()
	{
		kept = malloc(64);
	}
};

int main()
{
	app::Table table;

	app::fill(table);
	Builder<Tree<10>::Type>::build();
	return table.rows.size() == 1000 ? 0 : 1;
}
