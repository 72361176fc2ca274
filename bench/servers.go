//go:build linux

package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/terasort/terasort/internal/testbed"
)

func (s *suite) createServerDirectory() (string, error) {
	dir := filepath.Join(s.directory, "servers")
	return dir, os.MkdirAll(dir, 0o777)
}

func (s *suite) startSpark(context.Context) error {
	dir, err := s.createServerDirectory()
	if err != nil {
		return err
	}
	spark, err := testbed.StartSpark(dir)
	if err == nil {
		s.serverEnvironment = append(spark.Env, "MASTER="+spark.Master)
		s.serverStopFuncs = append(s.serverStopFuncs, spark.Stop)
	}
	return err
}

func (s *suite) startS3(ctx context.Context) error {
	dir, err := s.createServerDirectory()
	if err != nil {
		return err
	}
	store, err := testbed.StartS3(ctx, dir)
	if err == nil {
		s.serverEnvironment = append(testbed.Env(store.Endpoint), "IN_S3=s3://"+testbed.Bucket+"/in")
		s.serverStopFuncs = append(s.serverStopFuncs, store.Kill)
	}
	return err
}

// stopServers stops the servers of a case, and deletes their data and its cgroup.
func (s *suite) stopServers() {
	for _, stop := range s.serverStopFuncs {
		stop()
	}
	s.serverEnvironment = nil
	s.serverStopFuncs = nil
	_ = os.RemoveAll(filepath.Join(s.directory, "servers"))
}
