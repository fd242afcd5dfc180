// Package index keeps a project's documents in one SQLite file, and finds passages by words and by meaning.
//
// A document is replaced in one transaction, so a kill loses only unfinished work, and a search sees
// either the old text or the new. The package reads no document itself and knows no secret: the
// caller decides what may enter.
package index

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"
	_ "modernc.org/sqlite" // the driver
)

const version = 1

const schema = `
CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, sha256 TEXT NOT NULL,
	chunker INTEGER NOT NULL, problem TEXT NOT NULL);
CREATE TABLE chunks (id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
	first INTEGER NOT NULL, last INTEGER NOT NULL, title TEXT NOT NULL, text TEXT NOT NULL);
CREATE INDEX chunks_of_source ON chunks (source);
CREATE VIRTUAL TABLE words USING fts5(title, text, tokenize='porter unicode61');
CREATE TRIGGER drop_words AFTER DELETE ON chunks BEGIN DELETE FROM words WHERE rowid = old.id; END;
CREATE TABLE vectors (chunk INTEGER PRIMARY KEY REFERENCES chunks ON DELETE CASCADE, vector BLOB NOT NULL);
CREATE TABLE model (name TEXT NOT NULL, probe BLOB NOT NULL, doubted INTEGER NOT NULL);`

// Index is an open index. Several processes may use one file at once.
type Index struct{ db *sql.DB }

// Open opens the index in a file, and makes it if there is none.
func Open(ctx context.Context, file string) (*Index, error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	// SQLite does not wait for another process that is turning on the write-ahead log.
	// The lock is on another file, since closing any descriptor of the index would drop SQLite's own.
	lock, err := lockedfile.OpenFile(file+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	address := url.URL{Scheme: "file", Path: file, RawQuery: url.Values{
		"_txlock": {"immediate"},
		"_pragma": {"busy_timeout(60000)", "foreign_keys(1)", "synchronous(normal)", "cache_size(-32768)"},
	}.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	x := &Index{db}
	if err := x.prepare(ctx, file); err != nil {
		return nil, errors.Join(fmt.Errorf("the index %s: %w; `cordon index remove --all` deletes it", file, err), db.Close())
	}
	return x, nil
}

func (x *Index) prepare(ctx context.Context, file string) error {
	var found int
	if err := x.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&found); err != nil || found == version {
		return err
	}
	if found != 0 {
		return fmt.Errorf("it has format version %d, and this Cordon reads version %d", found, version)
	}
	if err := os.Chmod(file, 0o600); err != nil {
		return err
	}
	// Large pages hold many vectors each, which makes a scan of them quicker.
	if _, err := x.db.ExecContext(ctx, "PRAGMA page_size = 16384; PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	return x.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec(fmt.Sprintf("%s PRAGMA user_version = %d", schema, version))
		return err
	})
}

// Close closes the file.
func (x *Index) Close() error { return x.db.Close() }

// Delete removes an index's files, whatever state they are in.
func Delete(file string) error {
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if err := os.Remove(file + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (x *Index) write(ctx context.Context, work func(*sql.Tx) error) error {
	return x.transact(ctx, nil, work)
}

// read gives work one snapshot, and waits for no writer.
func (x *Index) read(ctx context.Context, work func(*sql.Tx) error) error {
	return x.transact(ctx, &sql.TxOptions{ReadOnly: true}, work)
}

func (x *Index) transact(ctx context.Context, options *sql.TxOptions, work func(*sql.Tx) error) error {
	tx, err := x.db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // The first error says more.
		return err
	}
	return tx.Commit()
}

// each scans every row of a query into fields, and calls visit after each.
func each(tx *sql.Tx, fields []any, visit func(), query string, args ...any) error {
	rows, err := tx.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}
