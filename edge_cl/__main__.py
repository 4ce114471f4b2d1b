from edge_cl.cli.app import main

main()
