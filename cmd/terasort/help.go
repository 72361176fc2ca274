package main

import "github.com/terasort/terasort/internal/cli"

// flagGroups covers the flags of all subcommands. Each shows those that it has.
var flagGroups = []cli.FlagGroup{
	{
		Heading: "Keys",
		Flags: "record-size key right-key group-by reverse stable locale order-from null date-order date-format " +
			"year decimal hilbert",
	},
	{
		Heading: "Ordering",
		Flags: "numeric-sort general-numeric-sort human-numeric-sort month-sort version-sort random-sort sort " +
			"random-source ignore-case ignore-leading-blanks dictionary-order ignore-nonprinting",
	},
	{
		Heading: "Input format",
		Flags: "format field-separator zero-terminated record-start record-lines quote escape header no-header " +
			"skip comment encoding",
	},
	{
		Heading: "Operation",
		Flags:   "type unique top duplicates count keep-order shuffle seed head merge check check-quietly debug",
	},
	{Heading: "Input files", Flags: "files0-from recursive input-compression rejects"},
	{
		Heading: "Output",
		Flags:   "output force output-compression compression-level row-group-size bloom-filter verify no-sync",
	},
	{Heading: "Partitions", Flags: "partition-by max-file-size reducers splits print-splits"},
	{Heading: "Resources", Flags: "memory parallel temporary-directory spill-compression"},
	{Heading: "Progress and statistics", Flags: "progress stats"},
	{Heading: "Resuming, clusters and S3", Flags: "work-dir plan spark spark-arg define no-sign-request"},
	{Heading: "GNU sort compatibility", Flags: "buffer-size batch-size compress-program"},
}

// Help texts that several subcommands share.
const (
	fileArgumentHelp = `Each FILE is a file, a directory, a quoted glob pattern, an s3:// URL, or -
for standard input, which is the default.`
	groupByUsage = "`KEY`: order by KEY first, written as for -k, and make each of its values a group; repeatable"
	commentUsage = "copy leading lines that start with `PREFIX` to the output unsorted; repeatable"
)
