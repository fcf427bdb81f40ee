// The part of dygraphs that our pages use.
interface DygraphArea { x: number; y: number; w: number; h: number }
interface DygraphDrawing { drawingContext: CanvasRenderingContext2D; dygraph: Dygraph }

declare class Dygraph {
    constructor(container: HTMLElement, rows: (number | null | (number | null)[])[][], options: object);
    static defaultInteractionModel: Record<string, unknown>;
    updateOptions(options: object): void;
    getArea(): DygraphArea;
    xAxisRange(): [number, number];
    toDomXCoord(x: number): number;
    toDomYCoord(y: number): number;
    toDataXCoord(pixel: number): number;
}
