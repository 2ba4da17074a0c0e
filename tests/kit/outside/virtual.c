int shapes_test(void);

int main(void)
{
    return shapes_test();
}
