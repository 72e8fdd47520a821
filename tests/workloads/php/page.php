<?php
// A page for php-fpm: Symfony parses YAML, and Twig compiles a template and renders it.
require 'Symfony/Component/Yaml/autoload.php';
require 'Twig/autoload.php';

$items = Symfony\Component\Yaml\Yaml::parse(str_repeat("- {name: 'an item', tags: [a, b]}\n", 5));
$page = 'served {% for item in items %}<li>{{ item.name|upper }} {{ item.tags|join }}{% endfor %}';
$twig = new Twig\Environment(new Twig\Loader\ArrayLoader(['page' => $page]));
echo $twig->render('page', ['items' => $items]);
