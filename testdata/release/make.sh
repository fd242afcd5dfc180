#!/bin/sh
# usage: make.sh CORDON OUT.tar.gz
# Has a released Cordon work in a small project, and packs the project with its records.
# A sample is made once. It stands for what users have on disk, so a later release adds one beside it.
set -eu
cordon=$(realpath "$1") out=$(realpath "$2") model=$(dirname "$(realpath "$0")")/model.yaml
top=/tmp/sample
mkdir $top $top/work $top/user
trap 'rm -rf $top' EXIT
cd $top/work
cp "$model" $top
export HOME=$top/user CORDON_HOME=$top/home CORDON_MODEL=script:$top/model.yaml PATH=/usr/bin:/bin TZ=UTC
unset DOCKER_HOST
umask 022

git init -q --template= -b main
git config user.name Sample
git config user.email sample@example.com
mkdir old
seq 10 20 >list
for name in kept gone tool old/a committed undone; do echo $name >$name; done
git add -A
git commit -qm first

"$cordon" exec --write -- sh -c 'echo more >> committed && git commit -qam second'
"$cordon" exec --write -- sh -c 'echo more >> undone'
"$cordon" undo "$("$cordon" runs --json | tail -1 | cut -d'"' -f4)"
"$cordon" run --mode auto tidy
"$cordon" run --mode auto --agent general hang &
until [ -s half ]; do sleep 0.05; done
sleep 1
kill -9 $!
wait || true
sleep 1

rm -rf "$CORDON_HOME"/seal.key "$CORDON_HOME"/projects/*/cache/*
tar -C $top --format=posix --pax-option=delete=atime,delete=ctime --owner=0 --group=0 --numeric-owner --sort=name -c home work model.yaml | gzip -9n >"$out"
