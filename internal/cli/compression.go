package cli

import (
	"github.com/spf13/cobra"

	"github.com/terasort/terasort/internal/codec"
	"github.com/terasort/terasort/internal/columnar"
)

// AddCompressionFlag adds a flag that selects the codec of a file. usage is
// followed by the list of values.
func AddCompressionFlag(cmd *cobra.Command, target *codec.Compression, name, usage string) {
	cmd.Flags().Func(name, usage+": "+codec.DescribeNames()+" (default auto)", func(value string) error {
		*target = codec.Compression(value)
		if value == "auto" {
			*target = codec.Auto
		}
		if *target == columnar.Snappy && name == "output-compression" { // the sort rejects it for other formats
			return nil
		}
		return target.Validate()
	})
	RegisterCompletions(cmd, name, codec.Names()...)
}
