#!/bin/sh
LIFEBOAT_HOST_ROOT=@{root} exec @{python} -IS @{script} "$@@"
