"""Texas Instruments mmWave boards running TI's demo firmware."""

from firmware_bridge.boards.ti.board import TiBoard

BOARD = TiBoard
