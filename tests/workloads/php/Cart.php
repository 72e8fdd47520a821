<?php
namespace Shop;

class Cart
{
    public function total(): void
    {
        \witness();
    }

    public static function load(): void
    {
        (function () {
            \witness();
        })();
    }

    public function __get(string $name): int
    {
        \witness();
        return 0;
    }

    public function __destruct()
    {
        \witness();
    }
}

\witness();
