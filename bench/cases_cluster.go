//go:build linux

package main

import (
	"fmt"

	"github.com/terasort/terasort/internal/testbed"
)

func listClusterCases(c config) []benchmarkCase {
	return []benchmarkCase{newSparkCase(c), newS3Case(c)}
}

func newSparkCase(c config) benchmarkCase {
	const check = "teravalidate --input $IN out"
	data := c.newTeragenDataset("ascii", "-a", 4)
	return newCase("spark",
		implementation{
			name: terasortName, peer: "spark", data: data, check: check,
			command: "terasort --spark $MASTER --work-dir work --reducers 8 $IN out",
		},
		implementation{
			name: "orderBy", peer: "spark", data: data, check: check, isReference: true,
			command: "$SPARK_HOME/bin/spark-submit --master $MASTER \"$PEERS/orderby.py\" $PWD/$IN $PWD/out",
		},
	).withTargets(requireMin(3, "orderBy", terasortName))
}

func newS3Case(c config) benchmarkCase {
	const (
		outputURL = "s3://" + testbed.Bucket + "/out"
		download  = "bench helper s3get out >out"
		cleanup   = "teragen 0 " + outputURL // frees the server's disk space
	)
	size := c.scaleSize(4)
	// The data is in the object store, and $IN is an empty placeholder.
	command := fmt.Sprintf("[ -z $IN_S3 ] || teragen -b%d000000000 %d $IN_S3; touch $IN", c.seed, size/100)
	data := dataset{name: "objects", command: command, size: 2 * size}
	return newVariantCase("s3", 1.5,
		implementation{
			name: "GET and PUT", peer: "weed", data: data, download: download, cleanup: cleanup, isReference: true,
			command: "bench helper s3copy in out",
		},
		implementation{
			name: terasortName, peer: "weed", data: data, download: download, cleanup: cleanup,
			command: fmt.Sprintf("terasort -S %dM $IN_S3 %s", c.scaleMemory(1024), outputURL),
			check:   "teravalidate --input $IN_S3 " + outputURL,
		})
}
