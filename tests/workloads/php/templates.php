<?php
// Parses YAML with Symfony and renders it with Twig. With $EXCIMER set, Excimer profiles it into that file.
require 'Symfony/Component/Yaml/autoload.php';
require 'Twig/autoload.php';

if (getenv('EXCIMER')) {
    $profiler = new ExcimerProfiler();
    $profiler->setPeriod(0.001);
    $profiler->setEventType(EXCIMER_CPU);
    $profiler->start();
}
$yaml = str_repeat("- {name: 'an item', tags: [a, b, c]}\n", 30);
for ($round = 0; $round < 1500; $round++) {
    $page = "$round {% for item in items %}<li>{{ item.name|upper }} {{ item.tags|join }}{% endfor %}";
    $twig = new Twig\Environment(new Twig\Loader\ArrayLoader(['page' => $page]));
    $twig->render('page', ['items' => Symfony\Component\Yaml\Yaml::parse($yaml)]);
}
if (getenv('EXCIMER')) {
    file_put_contents(getenv('EXCIMER'), $profiler->getLog()->formatCollapsed());
}
