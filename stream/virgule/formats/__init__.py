"""What Virgule reads: files as people save them, and recognisers' formats turned into hypotheses."""
