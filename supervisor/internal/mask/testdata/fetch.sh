#!/bin/sh
# Fetches the packages that "make masking" searches for masked identifiers. None of their code is run.
# Usage: fetch.sh FOLDER
set -eu
mkdir -p "$1"
cd "$1"
[ ! -e fetched ] || exit 0

for package in pg@8.13.1 express@4.21.2 sequelize@6.37.5 jsonwebtoken@9.0.2 typescript@5.7.2 \
	@aws-sdk/client-sts@3.716.0 stripe@17.5.0 dotenv@16.4.7; do
	archive=$(npm pack --silent --ignore-scripts "$package")
	mkdir -p "${archive%.tgz}"
	tar -xzf "$archive" -C "${archive%.tgz}"
	rm "$archive"
done
python3 -m pip install --quiet --upgrade --no-deps --no-compile --only-binary :all: --target pypi \
	django==5.1.4 sqlalchemy==2.0.36 requests==2.32.3 psycopg==3.2.3 boto3==1.35.90 celery==5.4.0
touch fetched
