module basket;

struct Basket
{
    long sum;

    pragma(inline, true) private void weigh(int item)
    {
        sum = sum * 33 + (sum >> 5) + item;
    }

    pragma(inline, false) long fill(int count)
    {
        foreach (item; 0 .. count)
            weigh(item);
        return sum;
    }
}

pragma(inline, false) T twice(T)(T value)
{
    return value + value;
}

int main(string[] args)
{
    Basket basket;
    return twice(basket.fill(cast(int) args.length * 100_000_000)) == 1;
}
