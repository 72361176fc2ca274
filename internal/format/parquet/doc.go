// Package parquet decodes Apache Parquet files into frames, and encodes sorted records as Parquet.
//
//	file ─► pageReader ─► columnReader ─► vector ─► decoder ─► frames
//	records ─► encoder ─► groupEncoder ─► chunkWriter ─► fileWriter ─► file
//
// A record holds the values of one row as they are stored, with their levels, so only
// key columns are interpreted:
//
//	record          a frame of the key and the cells. In a join, or if the sort reorders rows, its key is empty
//	cells           | cell of each column, unless the key holds its value | side in a join, or padding |
//	cell            | entry |                                    unless the column is repeated
//	                | entry | repetition level: 1 | entry | … | 0 |
//	entry           | definition level: 1, unless it is always 0 | value, unless it is null |
//	value           a byte for a boolean, a uvarint size and the bytes for a BYTE_ARRAY, or as in PLAIN
//
// Module parquet-go supplies the metadata structures, Thrift, bit packing, bloom filters and the
// encoders of values. Its decoders expand a whole page on the heap, and a page can be larger
// than the memory limit, so those in this package decode a few values at a time.
package parquet
