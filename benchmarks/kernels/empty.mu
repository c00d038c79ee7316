// What any program costs, before it has a line of its own.
int main() {}
