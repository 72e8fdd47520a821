<?php
// Calls witness in many ways. That notes its callers in $EXPECTED, as PHP tells them, and then spins.

function cpu_seconds(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec'] +
        ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
}

// A long round counts as a short one: a virtual CPU that was paused took no samples.
function spin(float $seconds): int
{
    $sum = 0;
    for ($last = cpu_seconds(); $seconds > 0; $last = $now) {
        for ($i = 0; $i < 20000; $i++) {
            $sum = ($sum * 31 + $i) % 1000003;
        }
        $now = cpu_seconds();
        $seconds -= min($now - $last, 0.002);
    }
    return $sum;
}

function name_of(array $frame): string
{
    $function = $frame['function'] ?? '{main}';
    if (in_array($function, ['require', 'eval'])) {
        return '{main}';
    }
    $class = isset($frame['class']) ? strtok($frame['class'], "\0") . '::' : '';
    return $class . (str_contains($function, '{closure') ? '{closure}' : $function);
}

function witness(): void
{
    $trace = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
    $callers = [];
    foreach ($trace as $depth => $call) {
        $place = isset($call['file']) ? "{$call['file']}:{$call['line']}" : ':0';
        array_unshift($callers, name_of($trace[$depth + 1] ?? []) . " $place");
    }
    file_put_contents(getenv('EXPECTED'), implode(';', $callers) . "\n", FILE_APPEND);
    spin(0.03);
}

// PHP's own hash is the same for these two names.
function step_ab(): void { witness(); }
function step_bA(): void { witness(); }

function rank(int $a, int $b): int
{
    witness();
    return $a <=> $b;
}

function innermost(): Generator { witness(); yield 1; }
function middle(): Generator { yield from innermost(); }
function outer(): Generator { yield from middle(); }
function outermost(): Generator { yield from outer(); }

function descend(int $depth): void
{
    $depth ? descend($depth - 1) : witness();
}

require __DIR__ . '/Cart.php';
$cart = new Shop\Cart();
$cart->total();
Shop\Cart::load();
$missing = $cart->missing;
$cart = null;
step_ab();
step_bA();
$pair = [2, 1];
usort($pair, 'rank');
foreach (outermost() as $value) {
}
eval('witness();');
(new class { public function run(): void { witness(); } })->run();
descend(300);
if (class_exists('Fiber')) {
    $fiber = new Fiber(function () { Fiber::suspend(); witness(); });
    $fiber->start();
    $fiber->resume();
}
