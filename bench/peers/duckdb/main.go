// Duckdb runs SQL statements in an in-memory DuckDB database: duckdb SQL.
// Without an argument it prints DuckDB's version. It requires cgo.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"

	_ "github.com/duckdb/duckdb-go/v2"
)

func main() {
	if err := runStatements(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func runStatements(ctx context.Context, args []string) (err error) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if len(args) > 0 {
		_, err = db.ExecContext(ctx, args[0])
		return err
	}
	var version string
	if err := db.QueryRowContext(ctx, "SELECT version()").Scan(&version); err != nil {
		return err
	}
	_, err = fmt.Println(version)
	return err
}
