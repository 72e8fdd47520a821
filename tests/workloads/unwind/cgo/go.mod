module calls

go 1.16
